load("@rules_python//python:defs.bzl", "py_test")

exports_files(["verify.md"])

filegroup(
    name = "docs",
    srcs = glob([
        "*.md",
        "*.png",
    ]) + ["//docs/examples"],
    visibility = ["//:__pkg__"],
)

py_test(
    name = "manual_test",
    srcs = ["manual_test.py"],
    data = [
        ":docs",
        "//:CHANGELOG.md",
        "//:LICENSE",
        "//:README.md",
        "//:packages.txt",
        "//api:headers",
        "//third_party:LICENSES.md",
    ],
    deps = ["//cli/testing"],
)
