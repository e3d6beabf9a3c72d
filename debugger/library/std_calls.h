/* std::get and the other function templates that reach into a standard class. A program seldom has
 * a copy of them, so they are answered from the class's view. */
#pragma once

#include "debugger/values/expression_tree.h"

/* The type of `std::nullopt` or `std::string::npos`, which programs seldom define either; NULL for
 * any other name. All the bits of the constant are set. `name` may lack the "std::". */
struct type *std_constant_type(struct type_pool *pool, const char *name);

/* The name of such a function with its "std::", or NULL. `name` may lack the "std::". */
const char *std_call_name(const char *name);

/* Evaluates a node whose `text` is such a name. Its first operand is the argument. The template
 * argument is its `type`, or else its second operand. */
syntax_evaluator std_call_evaluate;
