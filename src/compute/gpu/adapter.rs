//! Finds an adapter, says what it is, and opens a device on it.

pub struct Opened {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub name: String,
    pub software: bool,
}

/// Browsers do not always mark these as fallback adapters.
const SOFTWARE: [&str; 6] = ["swiftshader", "llvmpipe", "lavapipe", "software", "basic render", "microsoft warp"];

pub async fn open(allow_software: bool) -> Option<Opened> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    let adapter = instance.request_adapter(&options).await.ok()?;
    let (info, best) = (adapter.get_info(), adapter.limits());
    let required_limits = wgpu::Limits {
        max_buffer_size: best.max_buffer_size,
        max_storage_buffer_binding_size: best.max_storage_buffer_binding_size,
        max_storage_buffers_per_shader_stage: best.max_storage_buffers_per_shader_stage,
        ..wgpu::Limits::downlevel_defaults()
    };
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
    let (device, queue) = adapter.request_device(&descriptor).await.ok()?;
    let family = super::host::family(&device).unwrap_or_default();
    let clues = format!("{} {family}", info.name).to_lowercase();
    let software = info.device_type == wgpu::DeviceType::Cpu || SOFTWARE.iter().any(|name| clues.contains(name));
    if software && !allow_software {
        device.destroy();
        return None;
    }
    let name = [&info.name, &family, "WebGPU"].into_iter().map(str::trim).find(|name| !name.is_empty())?.to_owned();
    Some(Opened { device, queue, name, software })
}
