import subprocess
import sys

from tests.support.postgres import free_port
from tests.support.server import clean_environment


def test_the_huge_timeout_that_some_mirrors_set_does_not_stop_it_connecting(tmp_path):
    environment = clean_environment(
        HF_ENDPOINT=f"http://127.0.0.1:{free_port()}",
        HF_HOME=tmp_path,
        HF_HUB_ETAG_TIMEOUT=1_500_000_000,
    )
    code = "from service.encoders import files_of; files_of('some/encoder')"

    tried = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)

    assert b"ConnectError" in tried.stderr.splitlines()[-1]
