#include "export/report/page.h"

const char usp_page_head[] = "", usp_page_tail[] = "";
