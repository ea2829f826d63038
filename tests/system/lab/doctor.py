"""What `wgctl doctor` says."""

import json

from .host import Host


class Report:
    def __init__(self, host: Host, *words: object, name: str = "wg0") -> None:
        result = host.wgctl("doctor", name, "--json", *words, check=False)
        whole = json.loads(result.stdout)
        self.findings, self.notes = whole["findings"], whole["notes"]
        causes = [cause for finding in self.findings for cause in finding["causes"]]
        self.causes = {cause["cause"] for cause in causes}
        self.text = "\n".join(finding["text"] for finding in self.findings)
        assert all(cause["fix"] for cause in causes)
        assert result.returncode == (1 if causes else 0)
