"""Prints the API description in an unpacked MuJoCo wheel as JSON: `introspect.py <directory>`."""

import importlib
import json
import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

sys.dont_write_bytecode = True
sys.path[0] = sys.argv[1]
nodes, enums, functions, structs = (
    importlib.import_module(f"introspect.{name}") for name in ("ast_nodes", "enums", "functions", "structs")
)


def describe_type(c_type: Any) -> dict[str, Any]:
    """A C type as its base name, with `pointer` levels, a fixed `count` and `const`."""
    if isinstance(c_type, nodes.ArrayType):
        return {**describe_type(c_type.inner_type), "count": math.prod(c_type.extents)}
    if isinstance(c_type, nodes.PointerType):
        inner = describe_type(c_type.inner_type)
        return {**inner, "pointer": inner["pointer"] + 1}
    return {"type": c_type.name, "const": c_type.is_const, "pointer": 0}


def flatten_fields(fields: Iterable[Any], prefix: str = "") -> Iterator[dict[str, Any]]:
    """A struct's fields; those of an anonymous struct inside it get dotted names."""
    for field in fields:
        if isinstance(field, nodes.AnonymousStructDecl):
            yield from flatten_fields(field.fields, prefix)
        elif isinstance(field.type, nodes.AnonymousStructDecl):
            yield from flatten_fields(field.type.fields, f"{prefix}{field.name}.")
        else:
            extent = getattr(field, "array_extent", None)
            yield {
                "name": prefix + field.name,
                "doc": field.doc,
                "extent": extent,
                **describe_type(field.type),
            }


json.dump(
    {
        "enums": {name: dict(enum.values) for name, enum in enums.ENUMS.items()},
        "structs": {name: list(flatten_fields(struct.fields)) for name, struct in structs.STRUCTS.items()},
        "functions": {
            name: {
                "doc": function.doc,
                "returns": describe_type(function.return_type),
                "parameters": [
                    {
                        "name": parameter.name,
                        "nullable": getattr(parameter, "nullable", False),
                        **describe_type(parameter.type),
                    }
                    for parameter in function.parameters
                ],
            }
            for name, function in functions.FUNCTIONS.items()
        },
    },
    sys.stdout,
)
