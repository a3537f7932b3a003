// x86-64 functions whose first instructions decide where their probes may go. It calls each 10
// times with the arguments 3 and &seven, and each returns 7.
#define FUNCTION(name, code)                                                                       \
    long name(long number, long* pointer);                                                         \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"                    \
            ".cfi_startproc\n" code "\n.cfi_endproc\n.size " #name ", . - " #name)
#define RETURN "mov $7, %eax; ret"
#define SAVE "push %rbx; .cfi_adjust_cfa_offset 8; pop %rbx; .cfi_adjust_cfa_offset -8;"

FUNCTION(cheap_endbr, "endbr64;" SAVE RETURN);
FUNCTION(cheap_test, "test %rdi, %rdi; je 1f; 1:" RETURN);
FUNCTION(cheap_load, "mov (%rsi), %rax;" SAVE "ret");
// These are cheap only for some requests.
FUNCTION(some_argument, "xor %edi, %edi;" SAVE RETURN);
FUNCTION(some_frame, "sub $24, %rsp; .cfi_adjust_cfa_offset 24; jmp 1f;"
                     "1: add $24, %rsp; .cfi_adjust_cfa_offset -24;" RETURN);
// Moving these would count too much.
FUNCTION(dear_loop, "mov %edi, %ecx; 1: dec %ecx; jne 1b;" RETURN);
FUNCTION(dear_near, "mov %edi, %ecx; .Lnear:" SAVE RETURN);
FUNCTION(into_near, "jmp .Lnear");
FUNCTION(dear_far, "mov %edi, %ecx; .Lfar:" SAVE RETURN "; .fill 300, 1, 0xcc");
FUNCTION(into_far, "jmp .Lfar");
FUNCTION(dear_leaf, RETURN);

int main(void) {
    long (*const functions[])(long, long*) = {cheap_endbr, cheap_test, cheap_load, some_argument,
                                              some_frame,  dear_loop,  dear_near,  into_near,
                                              dear_far,    into_far,   dear_leaf};
    long seven = 7;
    for (int round = 0; round < 10; ++round)
        for (unsigned i = 0; i < sizeof functions / sizeof functions[0]; ++i)
            if (functions[i](3, &seven) != seven)
                return 1;
    return 0;
}
