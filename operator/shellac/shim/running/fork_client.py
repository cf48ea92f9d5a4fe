"""What ansible-runner starts in place of ansible-playbook: it hands its arguments, environment and output to the
fork server, and exits as the playbook does. It runs with `python -I -S` and imports only built-in modules, because
its start is paid on every run.
"""

import _socket
import marshal
import posix
import sys


def main(address: str, *arguments: str) -> int:
    request = marshal.dumps({"arguments": arguments, "environment": posix.environ, "folder": posix.getcwd()})
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    connection.connect(address)
    descriptors = b"".join(number.to_bytes(4, sys.byteorder) for number in (1, 2))
    connection.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    return int(connection.recv(16) or 255)


if __name__ == "__main__":
    posix._exit(main(*sys.argv[1:]))
