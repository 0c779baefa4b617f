sources += files(
    'frames/splitter.c', 'frames/unpack.c',
    'packets/config.c', 'packets/etm4.c', 'packets/itm.c', 'packets/parser.c', 'packets/ptm.c',
    'packets/stm.c',
)
