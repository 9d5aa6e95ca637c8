; A private array that reaches llc as it is. From source, Clang's own optimiser would have promoted it already.
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()

; A lagged generator whose four words of state are picked by the lane. They belong in registers, not in scratch memory.
define amdgpu_kernel void @promote_alloca(i32 addrspace(1)* %values, i32 %rounds) {
top:
  %state = alloca [4 x i32], align 4, addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = shl i32 %group, 8
  %index = add i32 %first, %lane
  %place = getelementptr i32, i32 addrspace(1)* %values, i32 %index
  %start = load i32, i32 addrspace(1)* %place
  br label %fill
fill:
  %word = phi i32 [ 0, %top ], [ %next.word, %fill ]
  %fresh = getelementptr [4 x i32], [4 x i32] addrspace(5)* %state, i32 0, i32 %word
  %seed = add i32 %index, %word
  store i32 %seed, i32 addrspace(5)* %fresh
  %next.word = add i32 %word, 1
  %filled = icmp eq i32 %next.word, 4
  br i1 %filled, label %again, label %fill
again:
  %round = phi i32 [ 0, %fill ], [ %next.round, %again ]
  %x = phi i32 [ %start, %fill ], [ %next.x, %again ]
  %pick = lshr i32 %x, 30
  %slot = getelementptr [4 x i32], [4 x i32] addrspace(5)* %state, i32 0, i32 %pick
  %old = load i32, i32 addrspace(5)* %slot
  store i32 %x, i32 addrspace(5)* %slot
  %spread = mul i32 %x, 1664525
  %next.x = add i32 %spread, %old
  %next.round = add i32 %round, 1
  %more = icmp ult i32 %next.round, %rounds
  br i1 %more, label %again, label %done
done:
  store i32 %next.x, i32 addrspace(1)* %place
  ret void
}
