/* The page that web/build.js bundles. Its data goes between the two parts, which are empty in a
 * build without Node.js. */
#ifndef USP_EXPORT_REPORT_PAGE_H
#define USP_EXPORT_REPORT_PAGE_H

extern const char usp_page_head[], usp_page_tail[];

#endif
