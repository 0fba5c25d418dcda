"""One Mooncake engine writes a buffer to another, which must then hold it.

Prints the devices that Mooncake opened, and those that sent packets.
"""

import ctypes
import json
import mmap
import os
import subprocess
import sys
from pathlib import Path

from mooncake.engine import TransferEngine

# 128 small slices, each of which picks a device at random.
os.environ["MC_SLICE_SIZE"] = "4096"
SIZE = 128 * 4096


def start(content):
    engine = TransferEngine()
    if engine.initialize("127.0.0.1", "P2PHANDSHAKE", "rdma", "") != 0:
        sys.exit("Mooncake does not start")
    memory = mmap.mmap(-1, SIZE)
    memory.write(content)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    if engine.register_memory(address, SIZE) != 0:
        sys.exit("Mooncake cannot register memory")
    return engine, memory, address


def opened_devices():
    listing = subprocess.check_output(["rdma", "-j", "resource", "show", "pd"])
    own = [pd for pd in json.loads(listing) if pd.get("pid") == os.getpid()]
    return sorted({pd["ifname"] for pd in own})


def sent_packets():
    packets = {}
    for device in sorted(Path("/sys/class/infiniband").iterdir()):
        counters = device / "ports/1/hw_counters"
        packets[device.name] = int((counters / "sent_pkts").read_text())
    return packets


content = os.urandom(SIZE)
writer, source, source_address = start(content)
reader, target, target_address = start(bytes(SIZE))

before = sent_packets()
peer = f"127.0.0.1:{reader.get_rpc_port()}"
if writer.transfer_sync_write(peer, source_address, target_address, SIZE) != 0:
    sys.exit("the write failed")
if target[:] != content:
    sys.exit("the data did not arrive")
after = sent_packets()

print("opened", *opened_devices())
print("sent on", *[device for device in after if after[device] > before[device]])
