"""Produces with confluent-kafka's own client and serializers, which register their schemas as they go."""

import json

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, prefix_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext


def id_in_header(payload, context, schema_id):
    """Confluent's own writes a GUID there, which this registry is too old to give."""
    context.headers.append(("__value_schema_id", schema_id.id_to_bytes()))
    return payload


class Confluent:
    def __init__(self, broker, registry):
        self.client, self._address = SchemaRegistryClient({"url": registry.url}), broker.address

    def avro(self, schema, ids=prefix_schema_id_serializer):
        text = json.dumps(schema) if isinstance(schema, dict) else schema
        return AvroSerializer(self.client, text, conf=_config(ids))

    def protobuf(self, made, ids=prefix_schema_id_serializer):
        return ProtobufSerializer(made, self.client, _config(ids))

    def json(self, schema):
        return JSONSerializer(json.dumps(schema), self.client, conf=_config(prefix_schema_id_serializer))

    def send(self, topic, messages):
        """Each is a value and its headers."""
        producer, errors = Producer({"bootstrap.servers": self._address, "enable.idempotence": True}), []
        for value, headers in messages:
            producer.produce(topic, value, headers=headers, on_delivery=lambda error, _: errors.append(error))
        assert producer.flush(60) == 0 and not any(errors)


def serialized(topic, serializer, values):
    contexts = [SerializationContext(topic, MessageField.VALUE, []) for _ in values]
    return [(serializer(value, each), each.headers) for value, each in zip(values, contexts, strict=True)]


def _config(ids):
    return {"schema.id.serializer": ids, "subject.name.strategy.type": "TOPIC"}
