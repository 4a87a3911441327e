; refused 2:1: a symbol in address space 5
@own = addrspace(5) global i32 0
