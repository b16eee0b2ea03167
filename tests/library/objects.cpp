// Each form of new and delete, and the destructors of static objects.
#include <cstdint>
#include <cstdio>
#include <new>

template <int alignment> struct alignas(alignment) Noisy {
    Noisy() { std::printf("+%d ", int(std::uintptr_t(this) % alignment)); }
    virtual ~Noisy() { std::printf("-%d ", alignment); }
};

template <class T> void use() {
    static T lasting;
    delete new T;
    delete[] new T[2];
    delete new (std::nothrow) T;
    delete[] new (std::nothrow) T[1];
}

extern "C" int main() {
    use<Noisy<8>>();
    use<Noisy<256>>();
    std::printf("%d ", !operator new(1u << 30, std::nothrow));
    return 0;
}
