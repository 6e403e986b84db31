// Makes as many empty launches as each line of standard input says, and prints what each took.
//     paced_launches [graph]    with the argument, they are launches of a graph of one node
#include "cases.cuh"

KERNEL k_empty() {
}

int main(int count, char **) {
    printf("paced: ready\n");
    fflush(stdout);
    cudaStream_t stream = nullptr;
    cudaGraphExec_t executable = nullptr;
    for (int launches; scanf("%d", &launches) == 1; fflush(stdout)) {
        if (!stream) {
            cudaGraph_t graph;
            CHECK(cudaStreamCreate(&stream));
            k_empty<<<1, 32, 0, stream>>>();
            if (count > 1) {
                CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
                k_empty<<<1, 32, 0, stream>>>();
                CHECK(cudaStreamEndCapture(stream, &graph));
                CHECK(cudaGraphInstantiate(&executable, graph, 0));
            }
        }
        double start = seconds();
        for (int i = 0; i < launches; i++)
            if (executable)
                CHECK(cudaGraphLaunch(executable, stream));
            else
                k_empty<<<1, 32, 0, stream>>>();
        CHECK(cudaDeviceSynchronize());
        printf("%.4f us/launch\n", (seconds() - start) * 1e6 / launches);
    }
    return finish("paced_launches");
}
