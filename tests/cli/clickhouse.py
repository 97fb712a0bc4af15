"""Runs Debian's ClickHouse on loopback, as the shards or the replicas of the cluster "test"."""

import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PASSWORD = "s3cr3t; 'word'"
SERVER = shutil.which("clickhouse-server") or "/usr/sbin/clickhouse-server"

CONFIG = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{http}</http_port><tcp_port>{tcp}</tcp_port>
  <path>{home}/data/</path><tmp_path>{home}/tmp/</tmp_path>
  <users_config>users.xml</users_config><default_profile>default</default_profile>
  <mark_cache_size>5368709120</mark_cache_size><timezone>{zone}</timezone>
  <remote_servers><test>{shards}</test></remote_servers>{replication}
</yandex>"""
REPLICA = "<replica><host>127.0.0.1</host><port>{}</port></replica>"
SHARD = "<shard><internal_replication>true</internal_replication>{}</shard>"
REPLICATION = """
  <interserver_http_host>127.0.0.1</interserver_http_host>
  <interserver_http_port>{port}</interserver_http_port>
  <zookeeper><node><host>127.0.0.1</host><port>{keeper}</port></node></zookeeper>
  <macros><shard>1</shard><replica>{port}</replica></macros>"""
KEEPER = ["java", "-Xmx64m", "-XX:TieredStopAtLevel=1", "-Dzookeeper.admin.enableServer=false",
          "-Dzookeeper.forceSync=no",
          "-cp", "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-nop.jar",
          "org.apache.zookeeper.server.ZooKeeperServerMain", "zoo.cfg"]
USER = """<{0}><password>{1}</password><networks><ip>127.0.0.1</ip></networks>
  <profile>{0}</profile><quota>default</quota></{0}>"""
USERS = f"""<yandex>
  <profiles><default/><reader><readonly>2</readonly></reader>
    <limited><max_rows_to_group_by>1</max_rows_to_group_by><max_block_size>1</max_block_size>
      <group_by_overflow_mode>any</group_by_overflow_mode></limited></profiles>
  <quotas><default/></quotas>
  <users>{USER.format("default", "")}{USER.format("reader", PASSWORD)}
    {USER.format("limited", "")}</users>
</yandex>"""


def free_ports(count: int) -> list[int]:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def is_serving(keeper_port: int) -> bool:
    """ZooKeeper listens before it serves, and until then hangs up on its clients."""
    try:
        with socket.create_connection(("127.0.0.1", keeper_port), timeout=5) as client:
            client.sendall(b"srvr")
            return b"Mode: standalone" in client.makefile("rb").read()
    except OSError:
        return False


class Server:
    """Its time zone is not UTC, which must not matter."""

    def __init__(self, home: Path, http: int, tcp: int, shards: str, replication: str = "") -> None:
        self.home, self.url = home, f"http://127.0.0.1:{http}"
        home.mkdir(parents=True)
        (home / "users.xml").write_text(USERS)
        (home / "config.xml").write_text(CONFIG.format(
            http=http, tcp=tcp, home=home, zone="Asia/Kolkata", shards=shards,
            replication=replication))

    def start(self) -> None:
        with open(self.home / "log", "a") as log:
            self.process = subprocess.Popen([SERVER, "--config-file=config.xml"], cwd=self.home,
                                            stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.ask("SELECT 1")
                return
            except OSError:
                time.sleep(0.05)
        self.stop()
        raise RuntimeError((self.home / "log").read_text())

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, sql: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(self.url, sql.encode(), timeout=900) as reply:
                return str(reply.read().decode(errors="surrogateescape").strip())
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode(errors="replace")) from None


def make_shards(home: Path) -> list[Server]:
    """Two, not yet started."""
    ports = free_ports(4)
    shards = "".join(SHARD.format(REPLICA.format(port)) for port in ports[2:])
    return [Server(home / f"shard{number}", ports[number], ports[2 + number], shards)
            for number in range(2)]


@contextmanager
def running_replicas(home: Path) -> Iterator[list[Server]]:
    """Two of one shard, with a ZooKeeper."""
    keeper_port, *ports = free_ports(7)
    shard = SHARD.format("".join(map(REPLICA.format, ports[2:4])))
    replicas = [Server(home / f"replica{number}", ports[number], ports[2 + number], shard,
                       REPLICATION.format(port=ports[4 + number], keeper=keeper_port))
                for number in range(2)]
    (home / "zoo.cfg").write_text(f"dataDir={home}/keeper\nclientPort={keeper_port}\n"
                                  "clientPortAddress=127.0.0.1\ntickTime=2000\n")
    with ExitStack() as running:
        keeper = running.enter_context(subprocess.Popen(KEEPER, cwd=home))
        running.callback(keeper.kill)
        deadline = time.monotonic() + 120
        while not is_serving(keeper_port):
            if keeper.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("ZooKeeper did not start")
            time.sleep(0.05)
        for replica in replicas:
            replica.start()
            running.callback(replica.stop)
        yield replicas
