"""Small questions about the syntax tree of a kernel."""

import ast

_COMPOUND = (
    ast.Module | ast.For | ast.While | ast.If | ast.With | ast.Try | ast.FunctionDef | ast.ClassDef
)


def called(node: ast.AST) -> str:
    """The name of the function, if `node` is a call."""
    match node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
    return ""


def is_parallel(node: ast.AST) -> bool:
    return isinstance(node, ast.For) and called(node.iter).lower() == "parallel"


def stored_names(*nodes: ast.AST) -> set[str]:
    names = (name for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def blocks_of(node: ast.AST) -> list[list[ast.stmt]]:
    if not isinstance(node, _COMPOUND):
        return []
    return [node.body, getattr(node, "orelse", [])]


def is_half_a_line(statement: ast.stmt) -> bool:
    """A value that nothing uses, such as `+ A[i]`."""
    match statement:
        case ast.Expr(ast.Constant(value)):
            return not isinstance(value, str) and value is not ...
        case ast.Expr(ast.Call() | ast.Name()):
            return False
    return isinstance(statement, ast.Expr)


class PlainSpelling(ast.NodeTransformer):
    """TileLang's logical calls as Python's operators, and `A.shape[1]` or `cfg.n` as one name."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = node.func
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if isinstance(function, ast.Attribute) and not isinstance(function.value, ast.Attribute):
            function.value = self.visit(function.value)
        plain: ast.expr = node
        match called(node), node.args:
            case "And" | "all_of", [_, _, *_]:
                plain = ast.BoolOp(ast.And(), node.args)
            case "Or" | "any_of", [_, _, *_]:
                plain = ast.BoolOp(ast.Or(), node.args)
            case "Not", [operand]:
                plain = ast.UnaryOp(ast.Not(), operand)
            case "likely" | "meta_var", [operand]:
                return operand
            case ("ceildiv" | "cdiv" | "ceil_div", [dividend, divisor]) | (
                "ceil",
                [ast.BinOp(dividend, ast.Div(), divisor)],
            ):
                downwards = ast.BinOp(ast.UnaryOp(ast.USub(), dividend), ast.FloorDiv(), divisor)
                plain = ast.UnaryOp(ast.USub(), downwards)
        return ast.copy_location(plain, node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.value, ast.Name) and isinstance(node.ctx, ast.Load):
            return ast.copy_location(ast.Name(f"{node.value.id}.{node.attr}", ast.Load()), node)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.value, ast.Name) and node.value.id.endswith(".shape"):
            return ast.copy_location(ast.Name(ast.unparse(node), ast.Load()), node)
        return node
