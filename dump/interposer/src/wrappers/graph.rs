//! Stream capture, kernel nodes, and graph launches.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;

use fatbin_driver::abi::{
    self, AllocationNode, GraphNode, Handle, KernelNode, KernelNodeV2, Shape,
};
use fatbin_driver::{Api, Code};
use fatbin_recording::records::MemoryKind;

use super::Call;
use crate::launch::{Request, Work};
use crate::session::{Session, guard};

type Opaque = *const c_void;
type AnyNode = *const GraphNode<()>;

/// `CUDA_ERROR_STREAM_CAPTURE_INVALIDATED` and `_UNJOINED`, which end a capture as success does.
const ENDS_CAPTURE: [Code; 3] = [Code::SUCCESS, Code(901), Code(904)];

wrappers! {
    cuStreamBeginCapture | cuStreamBeginCapture_ptsz(stream: Handle) => |call| begin_capture(call);
    cuStreamBeginCapture_v2 | cuStreamBeginCapture_v2_ptsz(stream: Handle, mode: i32) => |call| begin_capture(call);
    cuStreamBeginCaptureToCig | cuStreamBeginCaptureToCig_ptsz(stream: Handle, params: Opaque) => |call| begin_capture(call);
    cuStreamBeginCaptureToGraph | cuStreamBeginCaptureToGraph_ptsz(stream: Handle, graph: Handle, after: Opaque, edges: Opaque, count: usize, mode: i32)
        => |call| begin_capture(call);
    cuStreamEndCapture | cuStreamEndCapture_ptsz(stream: Handle, graph: Opaque) => |call| end_capture(call);
    cuStreamEndCaptureToCig | cuStreamEndCaptureToCig_ptsz(stream: Handle) => |call| end_capture(call);

    cuGraphAddKernelNode(node: Opaque, graph: Handle, after: Opaque, count: usize, params: *const KernelNode)
        => |call| kernel_node(call, params.as_ref().map(first_version));
    cuGraphKernelNodeSetParams(node: Handle, params: *const KernelNode)
        => |call| kernel_node(call, params.as_ref().map(first_version));
    cuGraphExecKernelNodeSetParams(graph: Handle, node: Handle, params: *const KernelNode)
        => |call| kernel_node(call, params.as_ref().map(first_version));
    cuGraphAddKernelNode_v2(node: Opaque, graph: Handle, after: Opaque, count: usize, params: *const KernelNodeV2)
        => |call| kernel_node(call, params.as_ref().copied());
    cuGraphKernelNodeSetParams_v2(node: Handle, params: *const KernelNodeV2)
        => |call| kernel_node(call, params.as_ref().copied());
    cuGraphExecKernelNodeSetParams_v2(graph: Handle, node: Handle, params: *const KernelNodeV2)
        => |call| kernel_node(call, params.as_ref().copied());
    cuGraphAddNode(node: Opaque, graph: Handle, after: Opaque, count: usize, params: AnyNode) => |call| any_node(call, params);
    cuGraphAddNode_v2(node: Opaque, graph: Handle, after: Opaque, edges: Opaque, count: usize, params: AnyNode)
        => |call| any_node(call, params);
    cuGraphNodeSetParams(node: Handle, params: AnyNode) => |call| any_node(call, params);
    cuGraphExecNodeSetParams(graph: Handle, node: Handle, params: AnyNode) => |call| any_node(call, params);
    cuGraphAddMemAllocNode(node: Opaque, graph: Handle, after: Opaque, count: usize, params: *const AllocationNode)
        => |call| call.then(|session| allocation_node(session, &*params));

    cuGraphInstantiate | cuGraphInstantiate_v2(made: *mut Handle, graph: Handle, bad: Opaque, log: Opaque, size: usize)
        => |call| call.then(|session| instantiated(session, *made, graph));
    cuGraphInstantiateWithFlags | cuGraphInstantiateWithParams | cuGraphInstantiateWithParams_ptsz(made: *mut Handle, graph: Handle, how: usize)
        => |call| call.then(|session| instantiated(session, *made, graph));
    cuGraphExecDestroy(graph: Handle)
        => |call| call.between(|session| session.state().graphs.remove(&graph), |_, _| {});
    cuGraphLaunch | cuGraphLaunch_ptsz(graph: Handle, stream: Handle)
        => |call| Request::new(call.entry, Work::Graph(graph), Shape::default(), Some(stream)).around(call.forward);
}

/// The count goes up first, so that no snapshot starts once the capture has.
fn begin_capture(call: Call<impl FnOnce() -> Code>) -> Code {
    guard(|| Session::get().captures.fetch_add(1, SeqCst));
    let result = (call.forward)();
    if result != Code::SUCCESS {
        guard(one_capture_less);
    }
    result
}

fn end_capture(call: Call<impl FnOnce() -> Code>) -> Code {
    let result = (call.forward)();
    if ENDS_CAPTURE.contains(&result) {
        guard(one_capture_less);
    }
    result
}

fn one_capture_less() {
    let _ = Session::get().captures.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

fn first_version(node: &KernelNode) -> KernelNodeV2 {
    KernelNodeV2 { node: *node, kernel: 0, context: 0 }
}

unsafe fn kernel_node(call: Call<impl FnOnce() -> Code>, params: Option<KernelNodeV2>) -> Code {
    let Some(KernelNodeV2 { node, kernel, context }) = params else { return (call.forward)() };
    let (function, context) =
        if node.function == 0 { (kernel, context) } else { (node.function, 0) };
    let work = Work::Kernel { function, kernel_params: node.kernel_params, extra: node.extra };
    // SAFETY: The lists are those that the program passes to the driver.
    unsafe {
        Request { context, ..Request::new(call.entry, work, node.shape, None) }.around(call.forward)
    }
}

unsafe fn any_node(call: Call<impl FnOnce() -> Code>, node: AnyNode) -> Code {
    // SAFETY: The node's kind says which member of its union is in use.
    unsafe {
        match node.as_ref().map(|node| node.kind) {
            Some(abi::NODE_KERNEL) => {
                kernel_node(call, Some((*node.cast::<GraphNode<KernelNodeV2>>()).params))
            }
            Some(abi::NODE_ALLOCATION) => call
                .then(|session| allocation_node(session, &(*node.cast::<GraphNode<_>>()).params)),
            _ => (call.forward)(),
        }
    }
}

fn allocation_node(session: &Session, node: &AllocationNode) {
    session.allocated(node.address, node.size as u64, MemoryKind::Pool);
}

fn instantiated(session: &Session, made: Handle, graph: Handle) {
    if let Ok(count) = count_kernels(session.api, graph) {
        session.state().graphs.insert(made, count);
    }
}

fn count_kernels(api: &Api, graph: Handle) -> Result<u64, Code> {
    // SAFETY: The driver has just accepted the graph, and the array has room for its nodes.
    unsafe {
        let mut count = 0;
        api.cuGraphGetNodes(graph, std::ptr::null_mut(), &mut count)?;
        let mut nodes = vec![0; count];
        if count > 0 {
            api.cuGraphGetNodes(graph, nodes.as_mut_ptr(), &mut count)?;
        }
        let kernels = |&node: &Handle| {
            let (mut kind, mut child) = (0, 0);
            api.cuGraphNodeGetType(node, &mut kind)?;
            match kind {
                abi::NODE_GRAPH => api
                    .cuGraphChildGraphNodeGetGraph(node, &mut child)
                    .and_then(|()| count_kernels(api, child)),
                kind => Ok(u64::from(kind == abi::NODE_KERNEL)),
            }
        };
        nodes.iter().map(kernels).sum()
    }
}
