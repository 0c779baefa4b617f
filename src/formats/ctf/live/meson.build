sources += files(
    'bare.c', 'feed.c', 'list.c', 'open.c', 'relay.c', 'session.c', 'socket.c', 'source.c', 'store.c',
    'url.c', 'viewer.c',
)
