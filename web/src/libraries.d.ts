// d3-flame-graph comes without types. This is the part of it that the page uses.
declare module "d3-flame-graph" {
    export interface Frame<T> {
        data: T;
        parent: Frame<T> | null;
        children?: Frame<T>[];
        highlight?: boolean;
    }
    export interface Chart<T> {
        (selection: unknown): void;
        width(pixels: number): this;
        cellHeight(pixels: number): this;
        inverted(rootOnTop: boolean): this;
        minFrameSize(pixels: number): this;
        transitionDuration(milliseconds: number): this;
        resetHeightOnZoom(reset: boolean): this;
        tooltip(tip: () => void): this;
        onClick(handler: (frame: Frame<T>) => void): this;
        setColorMapper(colour: (frame: Frame<T>) => string): this;
        setSearchMatch(matches: (frame: Frame<T>, term: string) => boolean): this;
        setSearchHandler(handler: (found: Frame<T>[], sum: number, total: number) => void): this;
        search(term: string): void;
        zoomTo(frame: Frame<T>): void;
        update(): void;
    }
    export default function flamegraph<T>(): Chart<T>;
}
