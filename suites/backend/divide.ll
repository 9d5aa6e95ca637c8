; Unsigned division of values just below 2^32 by small ones. LLVM 13 to 19 take the dividend's leading ones for sign
; bits, and use a 24-bit sequence that is shorter and wrong.
target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()

define amdgpu_kernel void @divide_near_limit(i32 addrspace(1)* %values, i32 %rounds) {
top:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = shl i32 %group, 8
  %index = add i32 %first, %lane
  %place = getelementptr i32, i32 addrspace(1)* %values, i32 %index
  %start = load i32, i32 addrspace(1)* %place
  br label %again
again:
  %round = phi i32 [ 0, %top ], [ %next.round, %again ]
  %x = phi i32 [ %start, %top ], [ %next.x, %again ]
  %dividend = or i32 %x, -256
  %top.byte = lshr i32 %x, 24
  %divisor = add i32 %top.byte, 1
  %quotient = udiv i32 %dividend, %divisor
  %spread = mul i32 %x, 1664525
  %next.x = add i32 %spread, %quotient
  %next.round = add i32 %round, 1
  %more = icmp ult i32 %next.round, %rounds
  br i1 %more, label %again, label %done
done:
  store i32 %next.x, i32 addrspace(1)* %place
  ret void
}
