/* SQLite's entry points for every virtual table. A table is registered as a module of its own,
 * with its sql_table as the module's data, so it needs no CREATE statement. */
#ifndef USP_SQL_MODULE_H
#define USP_SQL_MODULE_H

#include "sql/table.h"

extern const sqlite3_module sql_module;

#endif
