"""Runs the commands in argv in one sandbox through Prime's SDK, and prints their results as JSON."""

import json
import sys

from prime_sandboxes import APIClient, CommandTimeoutError, CreateSandboxRequest, SandboxClient
from prime_sandboxes._proto.command_session import command_session_pb2


def run_command(client, sandbox_id, command):
    try:
        response = client.execute_command(sandbox_id, command, working_dir="/workspace", timeout=5)
    except CommandTimeoutError as error:
        return {"stdout": error.stdout, "stderr": error.stderr, "exitCode": None, "stoppedAt": "time"}
    return {"stdout": response.stdout, "stderr": response.stderr, "exitCode": response.exit_code}


def describe_messages(descriptors):
    """Maps each message's name to its fields' [number, type]."""
    messages = {}
    for descriptor in descriptors:
        messages[descriptor.name] = {field.name: [field.number, field.type] for field in descriptor.fields}
    return messages


client = SandboxClient(APIClient())
request = CreateSandboxRequest(
    name="sdk", docker_image="buildpack-deps:bookworm-scm", disk_size_gb=5, labels=["mjgym"]
)
sandbox = client.create(request)
client.wait_for_creation(sandbox.id)
results = [run_command(client, sandbox.id, command) for command in sys.argv[1:]]
client.delete(sandbox.id)

top_level = command_session_pb2.DESCRIPTOR.message_types_by_name
messages = describe_messages([*top_level.values(), *top_level["CommandSessionEvent"].nested_types])
print(json.dumps({"results": results, "messages": messages}))
