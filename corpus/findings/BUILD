# Minimised inputs that once broke a fuzz target, in a folder named after it.
filegroup(
    name = "findings",
    srcs = glob(["*_fuzzer/*"]),
    visibility = ["//fuzz:__subpackages__"],
)
