alias(
    name = "sanesym",
    actual = "//core:image",
    visibility = ["//visibility:public"],
)
