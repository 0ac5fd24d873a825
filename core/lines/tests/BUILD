# Apart from the library, whose packages must load without Python rules in Bazel 9.
[
    py_test(
        name = name,
        srcs = [
            name + ".py",
            "programs.py",
        ],
        deps = ["//cli/tests:support"],
    )
    for name in [
        "formats_test",
        "linkers_test",
    ]
]
