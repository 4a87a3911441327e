declare i1 @test(i32)

define void @invariants_leave_loops_but_divisions_stay(i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  %product = mul i32 %x, %y
  %first = call i1 @test(i32 %product)
  %quotient = udiv i32 %x, %y
  %again = call i1 @test(i32 %quotient)
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @an_address_follows_its_masked_store(i1 %c, ptr %p, ptr %q, i64 %i) {
entry:
  %a = load float, ptr %p
  %b = load float, ptr %q
  %product = fmul float %a, %b
  %narrow = fptrunc float %product to half
  %address = getelementptr half, ptr %p, i64 %i
  br i1 %c, label %store, label %exit
store:
  store half %narrow, ptr %address
  br label %exit
exit:
  ret void
}

define void @what_other_lanes_read_stays(i1 %c, ptr %p, i32 %x) {
entry:
  %square = mul i32 %x, %x
  br i1 %c, label %read, label %exit
read:
  %float = bitcast i32 %square to float
  %lane = call float @llvm.amdgcn.readlane.f32(float %float, i32 3)
  store float %lane, ptr %p
  br label %exit
exit:
  ret void
}

define i32 @what_only_follows_a_loop_leaves_it(ptr %p, i32 %k) {
entry:
  br label %loop
loop:
  %x = load volatile i32, ptr %p
  %product = mul i32 %x, %k
  %again = call i1 @test(i32 %x)
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %product
}

define amdgpu_kernel void @a_load_follows_a_uniform_branch(ptr addrspace(3) %tile, ptr addrspace(1) %p, i32 %n) {
entry:
  %x = load i32, ptr addrspace(3) %tile
  %tested = load i32, ptr addrspace(1) %p
  %is_any = icmp sgt i32 %tested, 0
  br i1 %is_any, label %then, label %done
then:
  %read = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 3)
  store i32 %read, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

define amdgpu_kernel void @but_not_past_a_barrier(ptr addrspace(3) %tile, ptr addrspace(1) %p, i32 %n) {
entry:
  %x = load i32, ptr addrspace(3) %tile
  call void @llvm.amdgcn.s.barrier()
  %tested = add i32 %n, 1
  %is_any = icmp sgt i32 %tested, 0
  br i1 %is_any, label %then, label %done
then:
  %read = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 3)
  store i32 %read, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

define amdgpu_kernel void @nor_where_other_lanes_are_read(ptr addrspace(3) %tile, ptr addrspace(1) %p, i32 %n) {
entry:
  %x = load i32, ptr addrspace(3) %tile
  %tested = call i32 @llvm.amdgcn.workitem.id.x()
  %is_any = icmp sgt i32 %tested, 0
  br i1 %is_any, label %then, label %done
then:
  %read = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 3)
  store i32 %read, ptr addrspace(1) %p
  br label %done
done:
  ret void
}

; ---- becomes ----

define void @invariants_leave_loops_but_divisions_stay(i32 %v0, i32 %v1) {
b0:
  %v2 = mul i32 %v0, %v1
  br label %b1
b1:
  %v3 = call i1 @test(i32 %v2)
  %v4 = udiv i32 %v0, %v1
  %v5 = call i1 @test(i32 %v4)
  br i1 %v5, label %b2, label %b3
b2:
  br label %b1
b3:
  ret void
}

define void @an_address_follows_its_masked_store(i1 %v0, ptr %v1, ptr %v2, i64 %v3) {
b0:
  %v4 = load float, ptr %v1, align 4
  %v5 = load float, ptr %v2, align 4
  br i1 %v0, label %b1, label %b2
b1:
  %v6 = fmul float %v4, %v5
  %v7 = fptrunc float %v6 to half
  %v8 = shl i64 %v3, 1
  %v9 = getelementptr i8, ptr %v1, i64 %v8
  store half %v7, ptr %v9, align 2
  br label %b3
b2:
  br label %b3
b3:
  ret void
}

define void @what_other_lanes_read_stays(i1 %v0, ptr %v1, i32 %v2) {
b0:
  %v3 = mul i32 %v2, %v2
  br i1 %v0, label %b1, label %b2
b1:
  %v4 = bitcast i32 %v3 to float
  %v5 = call float @llvm.amdgcn.readlane.f32(float %v4, i32 3)
  store float %v5, ptr %v1, align 4
  br label %b3
b2:
  br label %b3
b3:
  ret void
}

define i32 @what_only_follows_a_loop_leaves_it(ptr %v0, i32 %v1) {
b0:
  br label %b1
b1:
  %v2 = load volatile i32, ptr %v0, align 4
  %v3 = call i1 @test(i32 %v2)
  br i1 %v3, label %b2, label %b3
b2:
  br label %b1
b3:
  %v4 = mul i32 %v2, %v1
  ret i32 %v4
}

define amdgpu_kernel void @a_load_follows_a_uniform_branch(ptr addrspace(3) %v0, ptr addrspace(1) %v1, i32 %v2) {
b0:
  %v3 = load i32, ptr addrspace(1) %v1, align 4
  %v4 = icmp sgt i32 %v3, 0
  br i1 %v4, label %b1, label %b2
b1:
  %v5 = load i32, ptr addrspace(3) %v0, align 4
  %v6 = call i32 @llvm.amdgcn.readlane.i32(i32 %v5, i32 3)
  store i32 %v6, ptr addrspace(1) %v1, align 4
  br label %b3
b2:
  br label %b3
b3:
  ret void
}

define amdgpu_kernel void @but_not_past_a_barrier(ptr addrspace(3) %v0, ptr addrspace(1) %v1, i32 %v2) {
b0:
  %v3 = load i32, ptr addrspace(3) %v0, align 4
  call void @llvm.amdgcn.s.barrier()
  %v4 = add i32 %v2, 1
  %v5 = icmp sgt i32 %v4, 0
  br i1 %v5, label %b1, label %b2
b1:
  %v6 = call i32 @llvm.amdgcn.readlane.i32(i32 %v3, i32 3)
  store i32 %v6, ptr addrspace(1) %v1, align 4
  br label %b3
b2:
  br label %b3
b3:
  ret void
}

define amdgpu_kernel void @nor_where_other_lanes_are_read(ptr addrspace(3) %v0, ptr addrspace(1) %v1, i32 %v2) {
b0:
  %v3 = load i32, ptr addrspace(3) %v0, align 4
  %v4 = call i32 @llvm.amdgcn.workitem.id.x()
  %v5 = icmp sgt i32 %v4, 0
  br i1 %v5, label %b1, label %b2
b1:
  %v6 = call i32 @llvm.amdgcn.readlane.i32(i32 %v3, i32 3)
  store i32 %v6, ptr addrspace(1) %v1, align 4
  br label %b3
b2:
  br label %b3
b3:
  ret void
}
