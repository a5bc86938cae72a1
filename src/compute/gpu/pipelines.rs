//! Compiled shaders and bind groups, each made once.

use std::collections::HashMap;
use std::num::NonZeroU64;

use super::pool::Block;
use super::queue::{MOST_WORDS, Queue};
use super::wgsl::Shader;

const MOST_BIND_GROUPS: usize = 8192;

#[derive(Default)]
pub struct Pipelines {
    /// By the number of writable buffers and of all buffers.
    layouts: HashMap<(usize, usize), wgpu::BindGroupLayout>,
    compiled: HashMap<Shader, wgpu::ComputePipeline>,
    /// By the number of writable blocks and the serial numbers of all. Pooled blocks meet again at every step.
    bind_groups: HashMap<(usize, Vec<u64>), wgpu::BindGroup>,
}

impl Pipelines {
    pub fn prepare(
        &mut self,
        queue: &Queue,
        shader: Shader,
        writable: usize,
        blocks: &[Block],
    ) -> (wgpu::ComputePipeline, wgpu::BindGroup) {
        if self.bind_groups.len() >= MOST_BIND_GROUPS {
            self.forget_bindings();
        }
        let device = &queue.device;
        let layout =
            self.layouts.entry((writable, blocks.len())).or_insert_with(|| layout(device, writable, blocks.len()));
        let pipeline = self.compiled.entry(shader).or_insert_with_key(|shader| compile(device, layout, shader));
        let key = (writable, blocks.iter().map(|block| block.serial).collect());
        let bind_group = self.bind_groups.entry(key).or_insert_with(|| {
            let size = NonZeroU64::new(MOST_WORDS as u64 * 4);
            let words = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &queue.arena, offset: 0, size });
            let resources = [words].into_iter().chain(blocks.iter().map(|block| block.buffer.as_entire_binding()));
            let entries = Vec::from_iter(
                (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
            );
            device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
        });
        (pipeline.clone(), bind_group.clone())
    }

    pub fn forget_bindings(&mut self) {
        self.bind_groups.clear();
    }
}

fn layout(device: &wgpu::Device, writable: usize, buffers: usize) -> wgpu::BindGroupLayout {
    let entry = |binding: usize| wgpu::BindGroupLayoutEntry {
        binding: binding as u32,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: match binding {
                0 => wgpu::BufferBindingType::Uniform,
                _ => wgpu::BufferBindingType::Storage { read_only: binding > writable },
            },
            has_dynamic_offset: binding == 0,
            min_binding_size: None,
        },
        count: None,
    };
    let entries = Vec::from_iter((0..=buffers).map(entry));
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

fn compile(device: &wgpu::Device, layout: &wgpu::BindGroupLayout, shader: &Shader) -> wgpu::ComputePipeline {
    let source = wgpu::ShaderSource::Wgsl(shader.source().into());
    let layout = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(layout)], immediate_size: 0 };
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&device.create_pipeline_layout(&layout)),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: Some("main"),
        // Every shader writes its workgroup memory before reading it.
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[],
            zero_initialize_workgroup_memory: false,
        },
        cache: None,
    })
}
