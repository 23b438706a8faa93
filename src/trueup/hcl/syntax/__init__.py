"""From text to one syntax tree with exact offsets, for the native and the JSON syntax alike."""
