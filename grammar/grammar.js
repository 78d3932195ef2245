// SMT-LIB 2.6, with Z3's commands for Horn clauses.
//
// Generated files are large, and time goes by the node, so a term is one node: `_term` and
// `_symbol` are inlined, and every command holds its parentheses directly.

const list = (...items) => seq("(", ...items, ")");

// Z3 also takes commas. Names that are not ASCII need no bars here.
const SYMBOL_START = "a-zA-Z~!@$%^&*_+=<>.?/,\\-\\u00a1-\\ufefe\\uff00-\\u{10ffff}";
const SYMBOL_REST = `[${SYMBOL_START}0-9]`;

module.exports = grammar({
  name: "smtlib",

  word: ($) => $.symbol,
  extras: ($) => [/[ \t\r\n\f\u00a0\ufeff]/, $.comment],
  inline: ($) => [$._command, $._term, $._constant, $._symbol, $._identifier, $._function, $._sort],

  rules: {
    script: ($) => repeat($._command),

    _command: ($) =>
      choice(
        $.assert,
        $.check_sat,
        $.check_sat_assuming,
        $.declare_const,
        $.declare_datatype,
        $.declare_datatypes,
        $.declare_fun,
        $.declare_rel,
        $.declare_sort,
        $.declare_var,
        $.define_const,
        $.define_fun,
        $.define_fun_rec,
        $.define_funs_rec,
        $.define_sort,
        $.echo,
        $.eval,
        $.exit,
        $.get_model,
        $.get_value,
        $.pop,
        $.push,
        $.query,
        $.reset,
        $.reset_assertions,
        $.rule,
        $.set_info,
        $.set_logic,
        $.set_option,
        $.other_command,
      ),

    assert: ($) => list("assert", $._term),
    check_sat: (_) => list("check-sat"),
    check_sat_assuming: ($) => list("check-sat-assuming", $.terms),
    declare_const: ($) => list("declare-const", field("name", $._symbol), $._sort),
    declare_fun: ($) => list("declare-fun", field("name", $._symbol), $.sorts, $._sort),
    declare_sort: ($) => list("declare-sort", field("name", $._symbol), optional($.numeral)),
    define_const: ($) => list("define-const", field("name", $._symbol), $._sort, $._term),
    define_fun: ($) => list("define-fun", field("name", $._symbol), $.variables, $._sort, $._term),
    define_fun_rec: ($) => list("define-fun-rec", field("name", $._symbol), $.variables, $._sort, $._term),
    define_funs_rec: ($) => list("define-funs-rec", $.signatures, $.terms),
    define_sort: ($) => list("define-sort", field("name", $._symbol), $.parameters, $._sort),
    echo: ($) => list("echo", $.string),
    exit: (_) => list("exit"),
    get_model: ($) => list("get-model", repeat($.attribute)),
    get_value: ($) => list("get-value", $.terms),
    pop: ($) => list("pop", optional($.numeral)),
    push: ($) => list("push", optional($.numeral)),
    reset: (_) => list("reset"),
    reset_assertions: (_) => list("reset-assertions"),
    set_info: ($) => list("set-info", $.attribute),
    set_logic: ($) => list("set-logic", $._symbol),
    set_option: ($) => list("set-option", $.attribute),
    // `get-info`, `get-proof` and the like, and each solver's own commands.
    other_command: ($) => list(field("name", $.symbol), repeat($._expression)),

    // Z3's dialect for Horn clauses.
    declare_rel: ($) => list("declare-rel", field("name", $._symbol), $.sorts, repeat($._symbol)),
    declare_var: ($) => list("declare-var", field("name", $._symbol), $._sort),
    rule: ($) => list("rule", $._term, optional(seq(field("name", $._symbol), optional($.numeral)))),
    query: ($) => list("query", $._term, repeat($.attribute)),
    eval: ($) => list("eval", $._term, repeat($.attribute)),

    declare_datatype: ($) => list("declare-datatype", field("name", $._symbol), $._datatype),
    declare_datatypes: ($) =>
      list(
        "declare-datatypes",
        choice(
          seq($.arities, list(repeat1($._datatype))),
          // The form from before SMT-LIB 2.6, which Z3 still reads.
          seq($.parameters, list(repeat(alias($._named_datatype, $.datatype)))),
        ),
      ),
    arities: ($) => list(repeat1($.arity)),
    arity: ($) => list(field("name", $._symbol), $.numeral),
    _datatype: ($) => choice($.datatype, alias($._parametric_datatype, $.datatype)),
    datatype: ($) => list(repeat1($.constructor)),
    _parametric_datatype: ($) => list("par", $.parameters, list(repeat1($.constructor))),
    _named_datatype: ($) => list(field("name", $._symbol), repeat1($.constructor)),
    constructor: ($) => choice(field("name", $._symbol), list(field("name", $._symbol), repeat($.selector))),
    selector: ($) => list(field("name", $._symbol), $._sort),

    parameters: ($) => list(repeat($._symbol)),
    signatures: ($) => list(repeat1($.signature)),
    signature: ($) => list(field("name", $._symbol), $.variables, $._sort),
    sorts: ($) => list(repeat($._sort)),
    terms: ($) => list(repeat($._term)),
    variables: ($) => list(repeat($.variable)),
    variable: ($) => list(field("name", $._symbol), $._sort),

    _sort: ($) => choice($._identifier, $.sort_application),
    sort_application: ($) => list($._symbol, repeat1($._sort)),

    _term: ($) =>
      choice($._constant, $._function, $.application, $.let, $.forall, $.exists, $.lambda, $.match, $.annotated),
    application: ($) => list($._function, repeat($._term)),
    let: ($) => list("let", $.bindings, $._term),
    bindings: ($) => list(repeat($.binding)),
    binding: ($) => list(field("name", $._symbol), $._term),
    forall: ($) => list("forall", $.variables, $._term),
    exists: ($) => list("exists", $.variables, $._term),
    lambda: ($) => list("lambda", $.variables, $._term),
    match: ($) => list("match", $._term, list(repeat1($.case))),
    case: ($) => list(choice($._symbol, $.pattern), $._term),
    pattern: ($) => list(repeat1($._symbol)),
    annotated: ($) => list("!", $._term, repeat($.attribute)),

    _function: ($) => choice($._identifier, $.qualified),
    _identifier: ($) => choice($._symbol, $.indexed),
    qualified: ($) => list("as", $._identifier, $._sort),
    indexed: ($) => list("_", $._symbol, repeat1(choice($.numeral, $.hexadecimal, $._symbol, $.list))),

    attribute: ($) => seq($.keyword, optional(choice($._constant, $._symbol, $.list))),
    _expression: ($) => choice($._constant, $._symbol, $.keyword, $.list),
    list: ($) => list(repeat($._expression)),

    _constant: ($) => choice($.numeral, $.decimal, $.hexadecimal, $.binary, $.string),
    _symbol: ($) => choice($.symbol, $.quoted_symbol),
    numeral: (_) => /[0-9]+/,
    decimal: (_) => /[0-9]+\.[0-9]*/,
    hexadecimal: (_) => /#x[0-9a-fA-F]+/,
    binary: (_) => /#b[01]+/,
    string: (_) => /"([^"]|"")*"/,
    symbol: (_) => new RustRegex(`[${SYMBOL_START}]${SYMBOL_REST}*`),
    quoted_symbol: (_) => /\|[^|]*\|/,
    keyword: (_) => new RustRegex(`:${SYMBOL_REST}+`),
    comment: (_) => /;[^\r\n]*/,
  },
});
