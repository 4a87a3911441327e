// Prints LLVM's AMDGPU opcodes, one a line, in the order of their numbers. llvm_opcodes.py reads the fields.
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include <cstdio>

namespace llvm::AMDGPU {
int getMCOpcode(uint16_t pseudo, unsigned family);
}
extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTargetMC();

int main() {
  using namespace llvm;
  const unsigned families = 12;
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  std::string error;
  Triple triple("amdgcn-amd-amdhsa");
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  const MCInstrInfo *opcodes = target->createMCInstrInfo();
  const MCRegisterInfo *registers = target->createMCRegInfo(triple);
  for (unsigned opcode = 0; opcode < opcodes->getNumOpcodes(); opcode++) {
    const MCInstrDesc &info = opcodes->get(opcode);
    bool is_early = info.getNumDefs() && info.getOperandConstraint(0, MCOI::EARLY_CLOBBER) >= 0;
    printf("%s|%d|%d|", opcodes->getName(opcode).str().c_str(), info.getNumDefs(), is_early);
    for (unsigned at = 0; at < info.getNumOperands(); at++) printf("%d ", info.getOperandConstraint(at, MCOI::TIED_TO));
    printf("|");
    for (MCPhysReg written : info.implicit_defs()) printf("%s ", registers->getName(written));
    printf("|");
    for (MCPhysReg read : info.implicit_uses()) printf("%s ", registers->getName(read));
    printf("|");
    for (unsigned family = 0; family < families; family++) printf("%d ", AMDGPU::getMCOpcode(opcode, family));
    printf("\n");
  }
}
