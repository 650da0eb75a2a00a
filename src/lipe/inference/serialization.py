"""Serialization of LiteRT models. The build also runs this file, so it must not import `lipe`."""

import flatbuffers
from ai_edge_litert import schema_py_generated as schema


def serialize_model(model: schema.ModelT) -> bytes:
    """Pack `model` into the contents of a `.tflite` file."""
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
