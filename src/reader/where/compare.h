/* What a comparison means, for values of every kind. */
#ifndef USP_READER_WHERE_COMPARE_H
#define USP_READER_WHERE_COMPARE_H

#include "reader/where/syntax.h"

/* Whether `text` stands in the test's relation to its quoted right side. */
bool usp_text_satisfies(const usp_test *test, usp_text text);
/* Whether the label is the one that ==, != or ~ asks about. */
bool usp_label_is_meant(const usp_test *test, const usp_label *label);
/* Whether the test can compare these types. `right` is NULL unless the right operand is a field. */
bool usp_types_compare(const usp_test *test, const unspool_type *left, const unspool_type *right);
/* Evaluates any test. `right` is NULL unless the right operand is a field. */
bool usp_values_satisfy(const usp_test *test, const unspool_value *left,
                        const unspool_value *right);

#endif
