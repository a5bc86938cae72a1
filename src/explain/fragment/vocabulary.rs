//! What people usually mean by a name.

/// `NAME` stands for each of the names.
const IMPORTS: [(&str, &str); 25] = [
    (
        "import NAME",
        "argparse collections copy functools gc itertools json logging math os random sys time torch torchvision wandb",
    ),
    ("import torch.nn as NAME", "nn"),
    ("import torch.nn.functional as NAME", "F"),
    ("import numpy as NAME", "np numpy"),
    ("import matplotlib.pyplot as NAME", "plt"),
    ("from torch import NAME", "autograd optim Tensor no_grad"),
    ("from torch.autograd import NAME", "Variable Function"),
    ("from torch.nn import NAME", "Module Parameter Linear Sequential CrossEntropyLoss MSELoss"),
    ("from torch.nn.utils import NAME", "clip_grad_norm_"),
    ("from torch.optim import NAME", "Adam AdamW SGD RMSprop"),
    ("from torch.optim.lr_scheduler import NAME", "StepLR ReduceLROnPlateau CosineAnnealingLR"),
    ("from torch.cuda.amp import NAME", "autocast GradScaler"),
    ("from torch.utils.checkpoint import NAME", "checkpoint"),
    ("from torch.utils.data import NAME", "DataLoader Dataset Subset TensorDataset random_split"),
    ("from torch.utils.tensorboard import NAME", "SummaryWriter"),
    ("from torchvision import NAME", "datasets models transforms"),
    ("from tqdm import NAME", "tqdm trange"),
    ("from collections import NAME", "Counter OrderedDict defaultdict deque namedtuple"),
    ("from contextlib import NAME", "nullcontext"),
    ("from copy import NAME", "deepcopy"),
    ("from dataclasses import NAME", "dataclass"),
    ("from datetime import NAME", "datetime"),
    ("from pathlib import NAME", "Path"),
    ("from types import NAME", "SimpleNamespace"),
    ("NAME = print", "display"),
];

/// The first row with a word of the name gives its value.
const VALUES: [(&str, &str); 21] = [
    ("path dir file filename folder root name", "\"stand_in\""),
    ("lr learning", "1e-3"),
    ("best min", "float(\"inf\")"),
    ("interval freq frequency every patience", "4"),
    ("accum accumulation accumulate", "2"),
    ("start seed workers rank gpu global running total correct count counter sum", "0"),
    ("epochs epoches episodes", "3"),
    ("bs batchsize", "32"),
    ("steps iters iterations batches", "20"),
    ("classes labels output out", "10"),
    ("vocab ntokens ntoken tokens", "1000"),
    ("hidden nhid", "256"),
    ("embed embedding emb latent nz z", "64"),
    ("input features in", "784"),
    ("seq sequence bptt length", "16"),
    ("layers nlayers heads", "2"),
    ("channels", "1"),
    ("dropout alpha beta lambda lam weight", "0.1"),
    ("momentum gamma", "0.9"),
    ("clip norm temperature", "1.0"),
    ("epoch step iteration iter i idx loss", "0"),
];

pub const MODELS: &str = "
    model net network module encoder decoder generator discriminator classifier backbone teacher student actor critic
    policy cnn rnn lstm gru mlp vae autoencoder transformer resnet unet vgg bert netg netd";
pub const TARGETS: &str = "y ys yb target targets label labels gt truth tgt";
pub const INPUTS: &str = "x xs xb input inputs data image images img imgs features batch src sample samples real";
pub const STATES: &str = "hidden h h0 hx state states memory";

pub fn import(name: &str) -> Option<String> {
    IMPORTS
        .iter()
        .find(|(_, names)| names.split(' ').any(|known| known == name))
        .map(|(line, _)| line.replace("NAME", name))
}

/// The lower-case words of the last part of a path, in snake case or camel case.
pub struct Words(Vec<String>);

impl Words {
    pub fn of(path: &str) -> Self {
        let name = path.split(['.', '[', ']', '"']).rfind(|part| !part.is_empty()).unwrap_or("");
        let (mut spaced, mut previous) = (String::new(), ' ');
        for character in name.chars() {
            spaced.extend((character.is_uppercase() && previous.is_lowercase()).then_some('_'));
            spaced.extend(character.to_lowercase());
            previous = character;
        }
        Self(spaced.split('_').map(|word| word.trim_end_matches(['1', '2', '3']).to_owned()).collect())
    }

    pub fn any(&self, words: &str) -> bool {
        words.split_whitespace().any(|word| self.0.iter().any(|own| own == word))
    }

    /// Whether a word holds one of these, as `trainloader` does `loader`.
    pub fn hold(&self, parts: &str) -> bool {
        parts.split(' ').any(|part| self.0.iter().any(|own| own.contains(part)))
    }

    /// Whether it names a size or a count, and not the thing itself.
    pub fn is_quantity(&self) -> bool {
        self.any("n num size dim dims len max total")
    }

    pub fn value(&self) -> Option<&'static str> {
        if self.any("batch") && self.any("size") {
            return Some("32");
        }
        if self.any("best") && self.hold("acc score") {
            return Some("0");
        }
        if self.any("n num max total") && self.any("epoch epochs") {
            return Some("3");
        }
        if self.any("n num max total") && self.any("step steps iter iters") {
            return Some("20");
        }
        VALUES.iter().find(|(words, _)| self.any(words)).map(|(_, value)| *value)
    }
}
