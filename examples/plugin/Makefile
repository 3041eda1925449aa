PLUGIN = gaussian_dropout
include $(shell pkg-config --variable=plugin_mk samebits)
