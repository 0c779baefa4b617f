sources += files(
    'bounds.c', 'content.c', 'decoder.c', 'discover.c', 'event.c', 'file.c', 'gather.c',
    'grouping.c', 'packet.c', 'scan.c', 'source.c', 'sprint.c', 'stream.c', 'table.c', 'times.c',
)
