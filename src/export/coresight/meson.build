sources += files(
    'itm_text.c',
    'listing_etm4.c',
    'listing_ptm.c',
    'ptm2human.c',
)
