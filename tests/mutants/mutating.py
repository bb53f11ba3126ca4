"""Rewrite LIBSVM's svm.cpp so that it holds all its one-site mutants, one chosen at run time."""

import re
from typing import NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Parser

# What does not train, predict, save or load: messages, accessors, input checks, freeing memory.
OTHER_WORK = re.compile(
    r"~|^(info|print_string_stdout|svm_(get|set|check|free|destroy)_\w+|svm_cross_validation)$"
)
# Calibration draws random folds, so it has no one right answer to be held to.
CALIBRATION = re.compile(r"probability|^sigmoid_|^compare_double$")
# Statements that only print or free.
INERT = re.compile(r"(info|free)\(|delete\b|fprintf\(stderr")
NULL_POINTER = re.compile(r"(\w+->data|x_square) = 0")
SWAPS = {
    "<": ("<=", ">="),
    "<=": ("<", ">"),
    ">": (">=", "<="),
    ">=": (">", "<"),
    "==": ("!=",),
    "!=": ("==",),
    "+": ("-",),
    "-": ("+",),
    "*": ("/",),
    "/": ("*",),
    "&&": ("||",),
    "||": ("&&",),
    "+=": ("-=", "="),
    "-=": ("+=", "="),
    "*=": ("/=",),
    "/=": ("*=",),
}
PRELUDE = """#include <stdlib.h>
int mutant = -1;
#define IS(number) __builtin_expect(mutant == number, 0)
template <class T> static T *allocate(size_t count) { return (T *)malloc(count * sizeof(T)); }
"""


class Mutant(NamedTuple):
    number: int
    function: str
    line: int
    before: str
    after: str

    def __str__(self):
        return f"{self.function}, line {self.line}: {self.before} -> {self.after or 'deleted'}"


def functions(source):
    """The name and syntax tree of each function. Lines keep their numbers."""
    found, waiting = [], [Parser(Language(tree_sitter_cpp.language())).parse(source).root_node]
    while waiting:
        node = waiting.pop()
        if node.type == "function_definition" and node.child_by_field_name("body"):
            found.append((re.search(r"([\w:~]+)\s*\(", text(node))[1], node))
        else:
            waiting += reversed(node.children)
    return found


def parsable(source):
    """The source without OpenMP, and without the one macro that takes a type."""
    source = re.sub(r"(?s)#ifdef _OPENMP.*?#endif", lambda m: "\n" * m[0].count("\n"), source)
    return re.sub(r"(?<!define )Malloc\(([^,]+),", r"allocate<\1>(", source).encode()


def mutated(source):
    """The source with a switch at each site, and the mutants that `mutant` chooses among."""
    source, mutants, pieces, done = parsable(source), [], [PRELUDE], 0
    for name, function in functions(source):
        if not (OTHER_WORK.search(name) or CALIBRATION.search(name)):
            body = function.child_by_field_name("body")
            pieces += [source[done : body.start_byte].decode(), switched(body, name, mutants)]
            done = body.end_byte
    return "".join([*pieces, source[done:].decode()]), mutants


def switched(node, function, mutants):
    """The node's text, with a switch for each of its mutants and of its children's."""
    if INERT.match(text(node)) or node.type == "array_declarator":
        return text(node)
    code, done = "", 0
    for child in node.children:
        code += node.text[done : child.start_byte - node.start_byte].decode()
        code += switched(child, function, mutants)
        done = child.end_byte - node.start_byte
    code += node.text[done:].decode()
    for other in changes(node):
        number, line = len(mutants), node.start_point[0] + 1
        shown = (" ".join(own.split()) for own in (text(node), other))
        mutants.append(Mutant(number, function, line, *shown))
        code = (
            f"(IS({number}) ? ({other}) : ({code}))" if other else f"{{if (!IS({number})) {code}}}"
        )
    return code


def changes(node):
    """What may stand in the node's place. An empty text deletes a statement."""
    part = node.child_by_field_name
    match node.type:
        case "binary_expression" | "assignment_expression":
            swaps = SWAPS.get(text(part("operator")), ())
            return [f"({text(part('left'))}) {new} ({text(part('right'))})" for new in swaps]
        case "unary_expression" if text(part("operator")) in "-!":
            return [text(part("argument"))]
        case "number_literal" if not NULL_POINTER.fullmatch(text(node.parent)):
            return ["0" if float(text(node)) in (1, -1) else f"{text(node)} + 1"]
        case "expression_statement" | "break_statement":
            return [""]
        case "call_expression" if (name := text(part("function"))) in ("min", "max"):
            return [{"min": "max", "max": "min"}[name] + text(part("arguments"))]
        case "subscript_expression" if (index := text(part("indices"))) in ("[i]", "[j]"):
            other = "j" if index == "[i]" else "i"
            return [f"{text(part('argument'))}[{other}]"] if is_declared(other, node) else []
    return []


def is_declared(name, node):
    """Whether an integer of that name is in scope at the node."""
    while node.type != "function_definition":
        earlier, node = node, node.parent
        while earlier := earlier.prev_sibling:
            is_declaration = earlier.type == "declaration" or earlier.type.endswith("declarator")
            if is_declaration and re.search(rf"(int |,\s*){name}\s*[,;=)]", text(earlier)):
                return True
    return False


def text(node):
    return node.text.decode()
