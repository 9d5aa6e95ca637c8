; Graphics shaders, as a Vulkan driver hands them to the back end. They are measured statically.
target triple = "amdgcn--amdpal"

declare <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare <4 x float> @llvm.amdgcn.struct.buffer.load.format.v4f32(<4 x i32>, i32, i32, i32, i32)
declare <4 x float> @llvm.amdgcn.s.buffer.load.v4f32(<4 x i32>, i32, i32)
declare <2 x half> @llvm.amdgcn.cvt.pkrtz(float, float)
declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)
declare void @llvm.amdgcn.kill(i1)
declare <4 x float> @llvm.fmuladd.v4f32(<4 x float>, <4 x float>, <4 x float>)

; An alpha test, then a dependent texture read: whole-quad mode must last until the second sample.
define amdgpu_ps void @pixel_alpha_test(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u, float %v) {
  %base = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %alpha = extractelement <4 x float> %base, i32 3
  %opaque = fcmp oge float %alpha, 0.5
  call void @llvm.amdgcn.kill(i1 %opaque)
  %du = extractelement <4 x float> %base, i32 0
  %dv = extractelement <4 x float> %base, i32 1
  %u2 = fadd float %u, %du
  %v2 = fadd float %v, %dv
  %detail = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u2, float %v2, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %colour = fmul <4 x float> %base, %detail
  %r = extractelement <4 x float> %colour, i32 0
  %g = extractelement <4 x float> %colour, i32 1
  %b = extractelement <4 x float> %colour, i32 2
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %r, float %g, float %b, float %alpha, i1 true, i1 true)
  ret void
}

; Parallax mapping: a divergent loop of samples, of which only one channel is used.
define amdgpu_ps float @pixel_parallax(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %u, float %v, float %du, float %dv) {
top:
  br label %march
march:
  %depth = phi float [ 0.0, %top ], [ %deeper, %march ]
  %shift.u = fmul float %du, %depth
  %shift.v = fmul float %dv, %depth
  %at.u = fsub float %u, %shift.u
  %at.v = fsub float %v, %shift.v
  %texel = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %at.u, float %at.v, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %height = extractelement <4 x float> %texel, i32 2
  %deeper = fadd float %depth, 0.0625
  %above = fcmp olt float %deeper, %height
  br i1 %above, label %march, label %done
done:
  ret float %depth
}

; Each pixel picks its own texture, so the sample takes a waterfall loop over an eight-word descriptor.
define amdgpu_ps <2 x half> @pixel_bindless(<8 x i32> addrspace(4)* inreg %images, <4 x i32> inreg %sampler, i32 %which, float %u, float %v) {
  %slot = getelementptr <8 x i32>, <8 x i32> addrspace(4)* %images, i32 %which
  %image = load <8 x i32>, <8 x i32> addrspace(4)* %slot
  %texel = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %r = extractelement <4 x float> %texel, i32 0
  %g = extractelement <4 x float> %texel, i32 1
  %packed = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %r, float %g)
  ret <2 x half> %packed
}

; A fetched position times a matrix, whose four scalar loads can merge into one.
define amdgpu_vs void @vertex_transform(<4 x i32> inreg %vertices, <4 x i32> inreg %uniforms, i32 %index) {
  %p = call <4 x float> @llvm.amdgcn.struct.buffer.load.format.v4f32(<4 x i32> %vertices, i32 %index, i32 0, i32 0, i32 0)
  %column0 = call <4 x float> @llvm.amdgcn.s.buffer.load.v4f32(<4 x i32> %uniforms, i32 0, i32 0)
  %column1 = call <4 x float> @llvm.amdgcn.s.buffer.load.v4f32(<4 x i32> %uniforms, i32 16, i32 0)
  %column2 = call <4 x float> @llvm.amdgcn.s.buffer.load.v4f32(<4 x i32> %uniforms, i32 32, i32 0)
  %column3 = call <4 x float> @llvm.amdgcn.s.buffer.load.v4f32(<4 x i32> %uniforms, i32 48, i32 0)
  %xs = shufflevector <4 x float> %p, <4 x float> undef, <4 x i32> zeroinitializer
  %ys = shufflevector <4 x float> %p, <4 x float> undef, <4 x i32> <i32 1, i32 1, i32 1, i32 1>
  %zs = shufflevector <4 x float> %p, <4 x float> undef, <4 x i32> <i32 2, i32 2, i32 2, i32 2>
  %with.z = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %column2, <4 x float> %zs, <4 x float> %column3)
  %with.y = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %column1, <4 x float> %ys, <4 x float> %with.z)
  %clip = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %column0, <4 x float> %xs, <4 x float> %with.y)
  %x = extractelement <4 x float> %clip, i32 0
  %y = extractelement <4 x float> %clip, i32 1
  %z = extractelement <4 x float> %clip, i32 2
  %w = extractelement <4 x float> %clip, i32 3
  call void @llvm.amdgcn.exp.f32(i32 12, i32 15, float %x, float %y, float %z, float %w, i1 true, i1 false)
  ret void
}
