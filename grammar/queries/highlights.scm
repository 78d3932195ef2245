; Where patterns overlap, the later one wins.

[(symbol) (quoted_symbol)] @variable
[(numeral) (decimal) (hexadecimal) (binary)] @number
(string) @string
(keyword) @attribute
(comment) @comment
["(" ")"] @punctuation.bracket

[
  "assert" "check-sat" "check-sat-assuming" "declare-const" "declare-datatype" "declare-datatypes"
  "declare-fun" "declare-rel" "declare-sort" "declare-var" "define-const" "define-fun"
  "define-fun-rec" "define-funs-rec" "define-sort" "echo" "exit" "get-model" "get-value" "pop"
  "push" "query" "reset" "reset-assertions" "rule" "set-info" "set-logic" "set-option"
  "let" "forall" "exists" "lambda" "match" "par" "as" "_" "!"
] @keyword
(other_command name: (_) @keyword)
(set_logic (symbol) @constant)

(application . [(symbol) (quoted_symbol)] @function)
(declare_fun name: (_) @function)
(declare_rel name: (_) @function)
(define_fun name: (_) @function)
(define_fun_rec name: (_) @function)
(signature name: (_) @function)
(constructor name: (_) @constructor)
(pattern . (_) @constructor)
(selector name: (_) @property)
(variable name: (_) @variable.parameter)
(rule name: (_) @label)

(sorts [(symbol) (quoted_symbol)] @type)
(parameters [(symbol) (quoted_symbol)] @type)
(sort_application [(symbol) (quoted_symbol)] @type)
(variable [(symbol) (quoted_symbol)] @type .)
(selector [(symbol) (quoted_symbol)] @type .)
(qualified [(symbol) (quoted_symbol)] @type .)
(declare_const [(symbol) (quoted_symbol)] @type .)
(declare_var [(symbol) (quoted_symbol)] @type .)
(declare_fun (sorts) . [(symbol) (quoted_symbol)] @type)
(define_fun (variables) . [(symbol) (quoted_symbol)] @type)
(define_fun_rec (variables) . [(symbol) (quoted_symbol)] @type)
(signature (variables) . [(symbol) (quoted_symbol)] @type)
(define_sort [(symbol) (quoted_symbol)] @type)
(declare_sort name: (_) @type)
(declare_datatype name: (_) @type)
(datatype name: (_) @type)
(arity name: (_) @type)

((symbol) @constant.builtin
  (#any-of? @constant.builtin "true" "false"))
(application . (symbol) @operator
  (#any-of? @operator
    "=" "=>" "and" "or" "not" "xor" "distinct" "ite" "+" "-" "*" "/" "div" "mod" "abs" "<" "<=" ">" ">="))
