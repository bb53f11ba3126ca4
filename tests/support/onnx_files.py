"""Export models with skl2onnx, and damage the graphs. Each damage edits a graph in place."""

import numpy as np


def export(fitted, X, *damages, path="model.onnx", **options):
    from skl2onnx import to_onnx

    example = X[:1].astype(np.float32) if isinstance(X, np.ndarray) and X.ndim == 2 else X[:1]
    types = options.pop("initial_types", None)
    options = options.pop("per_step", options)
    proto = to_onnx(
        fitted, None if types else example, initial_types=types, options=options or None
    )
    for damage in damages:
        damage(proto.graph)
    with open(path, "wb") as file:  # noqa: PTH123
        file.write(proto.SerializeToString())
    return path


def edit(op_type, name, change):
    """Change a list attribute of the first node of a type."""

    def damage(graph):
        node = next(node for node in graph.node if node.op_type == op_type)
        field = next(field for field in node.attribute if field.name == name)
        values = field.floats or field.ints or field.strings
        values[:] = np.asarray(change(np.array(values))).tolist()

    return damage


def edit_constant(name, change):
    def damage(graph):
        from onnx import numpy_helper

        tensor = next(tensor for tensor in graph.initializer if name in tensor.name)
        values = numpy_helper.to_array(tensor)
        changed = np.array(change(values), dtype=values.dtype)
        tensor.CopyFrom(numpy_helper.from_array(changed, tensor.name))

    return damage


def reverse(values):
    return values[::-1]


def after(op_type, output, *steps):
    """Put nodes after an output of the first node of a type. A step is an operator and its
    attributes, or an operator and a constant for its second input."""

    def damage(graph):
        from onnx import helper, numpy_helper

        place, node = next((i, n) for i, n in enumerate(graph.node) if n.op_type == op_type)
        names = [f"stray{len(graph.node)}_{i}" for i in range(len(steps))] + [node.output[output]]
        node.output[output] = names[0]
        for i, (operator, detail) in enumerate(steps):
            inputs, fields = [names[i]], detail
            if not isinstance(detail, dict):
                inputs, fields = [names[i], names[i] + "c"], {}
                graph.initializer.append(numpy_helper.from_array(np.array(detail), inputs[1]))
            new = helper.make_node(operator, inputs, [names[i + 1]], **fields)
            graph.node.insert(place + 1 + i, new)

    return damage


def cast_input(to):
    """Round the input to another type, and back to float32."""

    def damage(graph):
        from onnx import TensorProto, helper

        name = graph.input[0].name
        for node in graph.node:
            node.input[:] = ["back" if one == name else one for one in node.input]
        graph.node.insert(0, helper.make_node("Cast", ["narrow"], ["back"], to=TensorProto.FLOAT))
        graph.node.insert(
            0, helper.make_node("Cast", [name], ["narrow"], to=getattr(TensorProto, to))
        )

    return damage
