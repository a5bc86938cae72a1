//! Draws the playground's state.

use std::collections::BTreeSet;
use std::rc::Rc;

use yew::prelude::*;

use super::App;
use crate::link::Document;
use crate::trace::{Diagnosis, Moment};
use crate::web::components::{
    AddedFiles, Banner, CaveatBar, ConsolePanel, ExportDialog, FiguresTable, FileTabs, FragmentCard, LessonPanel,
    LineStrip, MemoryPanel, MessageCard, NoticeBar, Presenter, Reading, RealRuns, ScriptMenu, StatusLine, StoryBar,
    Toolbar, UpdateBar, Verdict, ViewsPanel, Zooming,
};
use crate::web::inspector::Sight;
use crate::web::model::texts::{Side, name_of};

impl App {
    pub(super) fn layout(&self) -> Html {
        let (act, place, guide) = (self.act.clone(), &self.workspace.place, &self.guide);
        let (settings, side) = (&self.workspace.document().settings, Side::of(self.workspace.document()));
        let (scene, progress) = (self.playback.scene(), self.playback.progress());
        let (running, sight) = (self.playback.is_running(), self.inspector.sight(&self.playback));
        let fresh = self.inspector.is_of(self.workspace.document()) && !self.playback.is_starting();
        let stoppable = running || self.inspector.is_busy() || self.marking.is_some();
        // A lesson explains its own two scripts, which often hold memory on purpose.
        let is_explained = guide.lesson.is_some() && side.is_some_and(|side| side != Side::Edited);
        let diagnosis = self.playback.diagnosis().filter(|_| !is_explained).cloned();
        let verdict = Verdict::new(&self.playback, self.device, is_explained);
        let all_clear = diagnosis.as_ref().filter(|_| !guide.conceals()).and_then(|it| it.all_clear.clone());
        let (caveats, said) = (self.playback.caveats(), all_clear.unwrap_or_default());
        let is_changed = |written| written != self.workspace.document().source && side != Some(Side::After);
        let edited = guide.asked_about().is_some_and(is_changed);
        let paths = Vec::from_iter(settings.files.keys().cloned());
        let tab = (!paths.is_empty()).then(|| name_of(&self.open_file).to_owned());
        let hiding = classes!(guide.conceals().then_some("concealed"), guide.is_predicting().then_some("predicting"));
        let is_busy = running || self.rerun.is_some() || self.marking.is_some();
        let scripts = html! { <ScriptMenu place={place.clone()} changes={self.draft_changes} title={self.workspace.draft.title.clone()} act={&act} /> };
        let zooming = Zooming {
            closeup: self.inspector.closeup.clone(),
            pinned: self.inspector.step(&self.playback),
            cursor: sight.showing.as_ref().and_then(|showing| showing.on_chart(self.device)?.1),
            opens_with_ends: guide.lesson.is_some() || guide.conceals(),
        };
        html! {
            <>
                <Toolbar {scripts} place={place.clone()} settings={settings.clone()} running={stoppable} act={&act}>
                    <Presenter side={side.filter(|_| !guide.conceals())} place={place.clone()} step={sight.inspection.as_ref().map(|seen| seen.step)} playing={sight.showing.is_some()} act={&act} />
                </Toolbar>
                <UpdateBar loaded={self.download >= 1.0} />
                <NoticeBar notice={self.notice.clone()} act={&act} />
                <RealRuns place={place.clone()} intakes={self.intakes} />
                <StoryBar guide={guide.clone()} {side} file={tab.clone()} running={running || self.marking.is_some()} act={&act} />
                if self.exporting { { self.export_dialog() } }
                <main class={classes!("playground", hiding)} aria-busy={is_busy.to_string()}>
                    <LessonPanel guide={guide.clone()} {side} {edited} act={&act} />
                    <section class="panel editor" aria-label="Script">
                        <FileTabs {paths} open={self.open_file.clone()} faulty={self.faulty_files(diagnosis.as_deref())} act={&act} />
                        <div class="code" role={tab.is_some().then_some("tabpanel")} aria-label={tab} ref={&self.editor_host} />
                    </section>
                    <LineStrip sight={sight.clone()} act={&act} />
                    <div class={classes!("results", self.playback.is_starting().then_some("outdated"))}>
                        <div class="verdict">
                            if let Some(message) = &self.intake.message {
                                <MessageCard message={message.clone()} place={place.clone()} act={&act} />
                            }
                            if let Some(fragment) = &self.intake.fragment { <FragmentCard fragment={fragment.clone()} act={&act} /> }
                            <Banner {verdict} {diagnosis} caveats={caveats.clone()} mended={self.playback.mended()} finding={self.inspector.finding} {fresh} {running} act={&act} />
                            <CaveatBar caveats={caveats.clone()} {said} remark={self.intake.remark.clone()} settings={settings.clone()} act={&act} />
                        </div>
                        <MemoryPanel
                            plot={self.plot.clone()}
                            reading={self.reading(&sight)}
                            {zooming}
                            device={self.device}
                            stale={scene.is_some_and(|scene| scene.stale)}
                            waiting={scene.is_some_and(|scene| scene.waiting)}
                            progress={progress.clone()}
                            act={&act}
                        />
                        <ViewsPanel {sight} caveats={caveats.clone()} settings={settings.clone()} {fresh} act={&act} />
                        <FiguresTable plot={self.plot.clone()} />
                    </div>
                    <ConsolePanel
                        files={html! { <AddedFiles intake={self.intake.clone()} settings={settings.clone()} act={&act} /> }}
                        transcript={&self.transcript}
                        traceback={self.playback.failure().map(|failure| failure.traceback.clone())}
                        settings={settings.clone()}
                        follows={!is_explained}
                        {act}
                    />
                </main>
                <StatusLine {progress} run={self.runs} download={self.download} compute={settings.compute} />
            </>
        }
    }

    fn export_dialog(&self) -> Html {
        let is_syntax_error = |kind: &str| ["SyntaxError", "IndentationError", "TabError"].contains(&kind);
        let on_show = Document { selection: self.inspector.selection.clone(), ..self.workspace.document().clone() };
        html! {
            <ExportDialog
                story={Rc::new(self.accounts.story(on_show))}
                exercise={self.workspace.draft.exercise.clone()}
                writing={self.workspace.draft.writing.clone()}
                charted={self.chart().is_some()}
                compiles={!self.playback.failure().is_some_and(|failure| is_syntax_error(&failure.kind))}
                concealed={self.guide.conceals()}
                act={&self.act}
            />
        }
    }

    /// The paths of the files that have a finding or the error.
    fn faulty_files(&self, diagnosis: Option<&Diagnosis>) -> BTreeSet<String> {
        let found = diagnosis.iter().flat_map(|diagnosis| &diagnosis.findings).filter_map(|it| it.site.known());
        let sites = found.chain(self.playback.failure().and_then(|failure| failure.site));
        sites.filter(|_| !self.guide.conceals()).map(|site| site.file.0.to_owned()).collect()
    }

    /// The legend reads the step under the pointer, or else the moment that the views show.
    fn reading(&self, sight: &Sight) -> Option<Reading> {
        let scene = self.playback.scene()?;
        let played = sight.showing.as_ref().and_then(|it| it.on_chart(self.device)).filter(|_| self.hovered.is_none());
        if let Some(pointed) = self.inspector.closeup.pointed.as_ref().or(played.as_ref().map(|it| &it.0)) {
            return Reading::within(pointed, scene, self.device);
        }
        let chosen = self.hovered.or(self.inspector.step(&self.playback));
        let moment = sight.moment.filter(|_| self.hovered.is_none() && !self.guide.conceals());
        let is_between_steps = |moment| matches!(moment, Moment::Statement { .. } | Moment::Peak | Moment::End);
        let seen = sight.inspection.as_ref().filter(|seen| sight.is_current && is_between_steps(seen.moment));
        let step = match moment {
            Some(Moment::Step(step)) => Some(step),
            Some(Moment::OutOfMemory) => scene.memory.out_of_memory.last().map(|error| error.steps_before),
            _ => chosen,
        };
        match seen.filter(|_| moment.is_some_and(is_between_steps)) {
            Some(seen) => Reading::of(seen, scene, self.inspector.selection.moment.is_some(), self.device),
            None => Reading::at(step, scene, chosen.is_some(), self.device),
        }
    }
}
