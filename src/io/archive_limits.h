/* The limits on what an archive may unpack to. */
#ifndef USP_IO_ARCHIVE_LIMITS_H
#define USP_IO_ARCHIVE_LIMITS_H

#define USP_MAX_UNPACKED_GIB 16
#define USP_MAX_MEMBERS 250000
#define USP_MAX_MEMBER_DEPTH 64

#endif
