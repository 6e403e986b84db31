// Linked into a shared library before the CUDA runtime, this keeps the image that is registered.
extern "C" {
const void *registered_image;

void *__cudaRegisterFatBinary(const void *image) {
    registered_image = image;
    return &registered_image;
}
void __cudaRegisterFatBinaryEnd() {
}
void __cudaRegisterFunction() {
}
void __cudaUnregisterFatBinary() {
}
}
