py_test(
    name = "agent_test",
    srcs = ["agent_test.py"],
    data = ["//jvmti:libsanesym-jvmti.so"],
    deps = ["//cli/tests:support"],
)
