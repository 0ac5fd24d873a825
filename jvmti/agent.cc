// A JVM agent that records compiled methods and stubs in a jitdump. See docs/jit.md.
#include <jvmti.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "jvmti/dump_file.h"
#include "jvmti/methods.h"

namespace sanesym::jvmti {
namespace {

// Never destroyed, since the JVM's threads go on while the process exits.
DumpFile* dump = nullptr;

// An exception must not reach the JVM's frames. Running out of memory costs only that work.
void Shielded(auto&& work) {
  try {
    work();
  } catch (const std::bad_alloc&) {
    std::fputs("sanesym-jvmti: out of memory, so some JIT code is not recorded\n", stderr);
  }
}

Bytes CodeAt(const void* address, jint size) {
  return {static_cast<const uint8_t*>(address), static_cast<size_t>(size)};
}

void JNICALL OnMethod(jvmtiEnv* jvm, jmethodID method, jint size, const void* address,
                      jint /*map_size*/, const jvmtiAddrLocationMap* /*map*/,
                      const void* compile_info) {
  if (size <= 0 || !dump->is_open()) return;
  Shielded([&] {
    const Bytes code = CodeAt(address, size);
    dump->AddCode(MethodName(*jvm, method), code, MethodLines(*jvm, code, compile_info).lines());
  });
}

void JNICALL OnStub(jvmtiEnv* /*jvm*/, const char* name, const void* address, jint size) {
  if (size > 0) Shielded([&] { dump->AddCode(name, CodeAt(address, size)); });
}

// The JVM reports no method that it compiles early in its start, unless it is asked.
void JNICALL OnStarted(jvmtiEnv* jvm, JNIEnv* /*jni*/, jthread /*thread*/) {
  jvm->GenerateEvents(JVMTI_EVENT_COMPILED_METHOD_LOAD);
}

void JNICALL OnExit(jvmtiEnv* /*jvm*/, JNIEnv* /*jni*/) {
  Shielded([] { dump->Close(); });
}

bool Subscribe(jvmtiEnv& jvm) {
  const jvmtiCapabilities capabilities{.can_get_source_file_name = 1,
                                       .can_get_line_numbers = 1,
                                       .can_generate_compiled_method_load_events = 1};
  const jvmtiEventCallbacks callbacks{.VMInit = OnStarted,
                                      .VMDeath = OnExit,
                                      .CompiledMethodLoad = OnMethod,
                                      .DynamicCodeGenerated = OnStub};
  bool done = jvm.AddCapabilities(&capabilities) == JVMTI_ERROR_NONE &&
              jvm.SetEventCallbacks(&callbacks, sizeof callbacks) == JVMTI_ERROR_NONE;
  for (const jvmtiEvent event :
       {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_COMPILED_METHOD_LOAD,
        JVMTI_EVENT_DYNAMIC_CODE_GENERATED})
    done = done && jvm.SetEventNotificationMode(JVMTI_ENABLE, event, nullptr) == JVMTI_ERROR_NONE;
  return done;
}

// Null if nothing is recorded, or if the agent was loaded before.
jvmtiEnv* Start(JavaVM& vm) {
  static std::atomic_flag loaded;
  if (loaded.test_and_set()) return nullptr;
  const char* directory = std::getenv("JITDUMPDIR");
  Shielded([&] { dump = new DumpFile(directory != nullptr && *directory != 0 ? directory : "."); });
  if (dump == nullptr || !dump->is_open()) return nullptr;
  jvmtiEnv* jvm = nullptr;
  if (vm.GetEnv(reinterpret_cast<void**>(&jvm), JVMTI_VERSION_1_0) == JNI_OK && Subscribe(*jvm))
    return jvm;
  std::fputs("sanesym-jvmti: this JVM does not report its JIT code\n", stderr);
  return nullptr;
}

}  // namespace
}  // namespace sanesym::jvmti

// Any other result would stop the JVM.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  sanesym::jvmti::Start(*vm);
  return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* /*options*/, void* /*reserved*/) {
  if (jvmtiEnv* jvm = sanesym::jvmti::Start(*vm)) {
    jvm->GenerateEvents(JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    jvm->GenerateEvents(JVMTI_EVENT_COMPILED_METHOD_LOAD);
  }
  return JNI_OK;
}
