"""llvm-mc as an oracle, asked in batches."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from lib.process import attempt

MARKER = "[0x7a,0x7a,0x63,0xb0]"  # s_movk_i32 s99, 0x7a7a in every family.
HEX = [f"{byte:#x}" for byte in range(256)]


@dataclass(frozen=True)
class Mc:
    """llvm-mc for one processor and set of features."""

    cpu: str
    features: str = ""

    def run(self, flag: str, text: str) -> tuple[str, set[int]] | None:
        """The output and the lines complained of, or None after a crash."""
        command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={self.cpu}", f"-mattr={self.features}", flag]
        quick_crash = {"LLVM_DISABLE_SYMBOLIZATION": "1", "PATH": os.environ["PATH"]}
        done = attempt(command, given=text, env=quick_crash)
        if done.code not in (0, 1):
            return None
        return done.text, {int(n) - 1 for n in re.findall(r"^<stdin>:(\d+):\d+: (?:error|warning)", done.errors, re.MULTILINE)}

    def disassemble(self, codes: Sequence[bytes]) -> list[str | None]:
        """The text of each code that is exactly one instruction."""
        lines = (f"[{','.join([HEX[byte] for byte in code])}] {MARKER}\n" for code in codes)
        result = self.run("--disassemble", "".join(lines))
        if result is None:
            half = len(codes) // 2
            return self.disassemble(codes[:half]) + self.disassemble(codes[half:]) if half else [None]
        output, refused = result
        texts = [text.strip().replace("  ", " ") for text in output.split("s_movk_i32 s99, 0x7a7a")[:-1]]
        assert len(texts) == len(codes)
        return [None if n in refused or "\n" in text else text for n, text in enumerate(texts)]

    def assemble(self, texts: Sequence[str | None]) -> list[bytes | None]:
        """The code of each text that is valid."""
        result = self.run("-show-encoding", "".join(f"{text or ''}\n" for text in texts))
        if result is None:
            half = len(texts) // 2
            return self.assemble(texts[:half]) + self.assemble(texts[half:]) if half else [None]
        output, refused = result
        codes = iter(re.findall(r"; encoding: \[(.*)\]", output))
        found = [next(codes) if text and n not in refused else None for n, text in enumerate(texts)]
        assert next(codes, None) is None
        return [bytes.fromhex(code.replace("0x", "").replace(",", "")) if code and "A" not in code else None for code in found]

    def canonical(self, codes: Sequence[bytes]) -> list[str | None]:
        """The text of each code that disassembles, and assembles back to itself."""
        texts = [None if text is None or "/*" in text else text for text in self.disassemble(codes)]
        return [text if again == code else None for code, text, again in zip(codes, texts, self.assemble(texts))]
