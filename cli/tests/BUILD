py_library(
    name = "support",
    testonly = True,
    srcs = [
        "jit_support.py",
        "support.py",
    ],
    data = ["//cli:sanesym"],
    visibility = ["//:__subpackages__"],
)

[
    py_test(
        name = source.removesuffix(".py"),
        srcs = [source],
        deps = [":support"],
    )
    for source in glob(["*_test.py"])
]
