//! The policies that mirror an upstream, against that upstream's documented answers.

mod every_policy;
mod mpich;
mod nccl;
mod ompi_ofi;
mod ompi_openib;
mod support;
mod tensorpipe;
mod ucx;
