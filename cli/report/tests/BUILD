py_library(
    name = "reports",
    testonly = True,
    srcs = ["reports.py"],
    deps = ["//cli/tests:support"],
)

py_test(
    name = "generated_test",
    srcs = ["generated_test.py"],
    data = ["//corpus/perf:write_session"],
    deps = [":reports"],
)

py_test(
    name = "recorded_test",
    srcs = ["recorded_test.py"],
    data = ["//jvmti:libsanesym-jvmti.so"],
    deps = [":reports"],
)
