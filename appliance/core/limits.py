"""Limits on input. Anything larger is refused at once."""

MAX_SIDE = 4096
MAX_PIXELS = MAX_SIDE * MAX_SIDE
MAX_MESSAGE = MAX_PIXELS + 2**17  # in bytes
MAX_SOURCES = 8
MAX_REMEMBERED = 1024  # sources that have an eye in view, a recent attack or a lock
MAX_SECONDS = 1e12  # of a frame's time
MAX_NAME = 255

MAX_STILL_BYTES = 9 * MAX_PIXELS  # four 16-bit channels, uncompressed
MAX_PAGES = 100_000  # of one TIFF file
MAX_FILES = 1_000_000  # under one folder

MAX_TABLE_BYTES = 200 * 10**6  # of a list or a score file
MAX_ROWS = 1_000_000
MAX_LINE = 100_000  # characters
MAX_SETTINGS_BYTES = 100_000
MAX_MODEL_BYTES = 3 * 10**9  # three VGG-19 networks take 1.7 GB
MAX_ARRAY_BYTES = 10**9  # of one model's arrays, unpacked
