alias(
    name = "sanesym",
    actual = "//core:image",
    visibility = ["//visibility:public"],
)

config_setting(
    name = "sanitized",
    define_values = {"sanitized": "true"},
    visibility = ["//:__subpackages__"],
)
