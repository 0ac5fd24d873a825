package(default_visibility = ["//fuzz:__subpackages__"])

# Seeds that no program writes, in a folder named after their fuzz target.
filegroup(
    name = "seeds",
    srcs = glob(["*_fuzzer/*"]),
)

py_binary(
    name = "text_seeds",
    srcs = ["text_seeds.py"],
)
