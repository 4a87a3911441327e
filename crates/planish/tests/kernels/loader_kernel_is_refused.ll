; refused 2:27: the attribute 'device-init'
define amdgpu_kernel void @test() "device-init" {
  ret void
}
